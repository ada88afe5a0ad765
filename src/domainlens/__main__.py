from domainlens.cli import main

main()
