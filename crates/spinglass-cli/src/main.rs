fn main() -> std::process::ExitCode {
    spinglass_cli::run(std::env::args_os().collect()).into()
}
