"""The program's entry."""

import signal
import sys


def run() -> None:
    # An interrupt while the modules load is held until there is code to report it.
    interrupts: list[int] = []
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda received, _: interrupts.append(received))
    from kit.cli.main import main

    sys.exit(main(sys.argv[1:], interrupts))


if __name__ == "__main__":
    run()
