from itemtune.cli import main

main(prog_name="itemtune")
