from tuimon.cli import main

main()
