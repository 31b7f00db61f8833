from grammarc.cli import main

main()
