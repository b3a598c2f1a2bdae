from graphward.cli.main import main

main()
