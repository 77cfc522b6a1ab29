"""The program's entry."""

import sys

from kit import selfcheck


def run() -> None:
    # An interrupt while the modules are checked and loaded is held until there is code to report it.
    interrupts: list[int] = []
    while not selfcheck.IS_CHECKOUT:
        try:
            selfcheck.check_program()
            break
        except selfcheck.DamageError as damage:
            sys.exit(selfcheck.refuse(damage, sys.argv[1:]))
        except KeyboardInterrupt:
            interrupts.append(2)
    import signal

    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda received, _: interrupts.append(received))
    from kit.cli.main import main

    sys.exit(main(sys.argv[1:], interrupts))


if __name__ == "__main__":
    run()
