from fleettopics.cli import main

main()
