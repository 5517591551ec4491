from cachewatch.cli import main

main(prog_name="cachewatch")
