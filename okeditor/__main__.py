from okeditor.cli.main import main

main()
