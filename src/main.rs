fn main() -> std::process::ExitCode {
    khepera::cli::main()
}
