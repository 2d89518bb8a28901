from restpoint.cli.main import main

main()
