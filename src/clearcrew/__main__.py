from clearcrew._cli import main

main()
