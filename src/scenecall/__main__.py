from scenecall.cli import main

main()
