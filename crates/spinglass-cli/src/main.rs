#[allow(unsafe_code)]
fn main() -> std::process::ExitCode {
    let words = Vec::from_iter(std::env::args_os());
    if let Some((name, value)) = spinglass_cli::environment(&words) {
        // SAFETY: no other thread has been started.
        unsafe { std::env::set_var(name, value) };
    }
    spinglass_cli::run(words).into()
}
