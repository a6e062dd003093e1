"""The command line. A command imports what it needs when it runs, to keep start-up short."""
