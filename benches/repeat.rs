//! The build script of both sides. It turns `src/many.rs.in` into 500 distinct tools, by
//! repeating what stands between two `// repeat` lines with a number in place of `NNN`.

use std::{env, fs, io, path::Path};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=src/many.rs.in");
    let template = fs::read_to_string("src/many.rs.in")?;
    let mut source = String::new();
    for (index, part) in template.split("// repeat\n").enumerate() {
        let copies = if index % 2 == 0 { 1 } else { 500 };
        source.extend((0..copies).map(|number| part.replace("NNN", &format!("{number:03}"))));
    }
    fs::write(
        Path::new(&env::var_os("OUT_DIR").expect("Cargo sets it")).join("many.rs"),
        source,
    )
}
