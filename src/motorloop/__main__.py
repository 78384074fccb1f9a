from motorloop.cli import main

main()
