"""``python -m thetahat`` is the ``thetahat`` command."""

from thetahat.cli.main import main

if __name__ == "__main__":
    raise SystemExit(main())
