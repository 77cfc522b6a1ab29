"""The program's entry."""

import gc
import sys

from kit import selfcheck


def run() -> None:
    gc.set_threshold(100_000, 50, 50)  # Modules and records hold few cycles, and looking for them is slow.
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

    status = main(sys.argv[1:], interrupts)
    gc.freeze()  # Nor is it worth doing at exit.
    sys.exit(status)


if __name__ == "__main__":
    run()
