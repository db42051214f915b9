from backbead.cli.app import main

main()
