from unconcealer.cli import main

main()
