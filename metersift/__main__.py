from metersift.cli.main import main

main()
