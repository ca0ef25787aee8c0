from footprint.sandbox.demo import main

main()
