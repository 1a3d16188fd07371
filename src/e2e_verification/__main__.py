from e2e_verification.cli import main

main()
