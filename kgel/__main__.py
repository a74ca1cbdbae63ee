from kgel.cli import main

main()
