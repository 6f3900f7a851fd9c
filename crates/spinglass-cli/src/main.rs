fn main() -> std::process::ExitCode {
    spinglass_cli::command::main()
}
