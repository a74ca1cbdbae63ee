from kgel.cli.app import main

main()
