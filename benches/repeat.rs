//! The build script of both sides. It turns `src/many.rs.in` into 500 distinct tools, by
//! repeating what stands between two `// repeat` lines with a number in place of `NNN`.

use std::path::Path;
use std::{env, fs, io};

const COPIES: usize = 500;

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=src/many.rs.in");
    let template = fs::read_to_string("src/many.rs.in")?;
    let mut source = String::new();
    for (index, part) in template.split("// repeat\n").enumerate() {
        let is_repeated = index % 2 == 1;
        let copies = if is_repeated { COPIES } else { 1 };
        for number in 0..copies {
            source += &part.replace("NNN", &format!("{number:03}"));
        }
    }
    let out_dir = env::var_os("OUT_DIR").expect("Cargo sets it");
    fs::write(Path::new(&out_dir).join("many.rs"), source)
}
