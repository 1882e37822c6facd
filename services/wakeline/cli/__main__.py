from wakeline.cli.main import main

main()
