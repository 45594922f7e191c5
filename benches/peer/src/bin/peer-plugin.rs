//! A small stdio server on rmcp.

fn main() -> bench_peer::Outcome {
    bench_peer::run_stdio(bench_peer::Tools)
}
