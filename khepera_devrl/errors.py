"""The one exception that commands and nodes show as a line instead of a traceback."""


class UserError(ValueError):
    """A problem that the user can mend. The message is one line that names the cause."""


def one_line(error: UserError | OSError) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return " ".join(str(error).splitlines())
