from compozoo.cli import main

main()
