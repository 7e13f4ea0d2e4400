"""The program that runs a model's code, read from standard input. It imports nothing of clearcrew."""

import ast
import contextlib
import errno
import linecache
import sys
import traceback
import types

FILE = "<code>"


def set_limits(seconds: int, memory_mb: int, file_mb: int) -> None:
    if sys.platform != "win32":
        import resource

        for kind, most in [
            (resource.RLIMIT_CPU, seconds),
            (resource.RLIMIT_AS, memory_mb << 20),
            (resource.RLIMIT_FSIZE, file_mb << 20),
            (resource.RLIMIT_CORE, 0),
        ]:
            with contextlib.suppress(ValueError, OSError):  # it is lower already, or macOS refuses it
                resource.setrlimit(kind, (most, most))


def run(code: str) -> None:
    linecache.cache[FILE] = len(code), None, code.splitlines(keepends=True), FILE
    module = sys.modules["__main__"] = types.ModuleType("__main__")
    tree = ast.parse(code, FILE)
    last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
    exec(compile(tree, FILE, "exec"), vars(module))
    if isinstance(last, ast.Expr):
        value = eval(compile(ast.Expression(last.value), FILE, "eval"), vars(module))
        if value is not None:
            print(value)


def format_error(error: Exception, memory_mb: int, file_mb: int) -> str:
    if isinstance(error, MemoryError):
        return f"The code needed more than {memory_mb} MB of memory. Work on less at a time."
    if isinstance(error, OSError) and error.errno in (errno.EFBIG, errno.ENOSPC):
        return f"The code wrote more than {file_mb} MB to files. Write less."
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == FILE]
    where = f"Line {frames[-1].lineno}: {(frames[-1].line or '')[:200]}\n" if frames else ""
    return where + "".join(traceback.format_exception_only(error))[:1000]


def main() -> None:
    seconds, memory_mb, file_mb = map(int, sys.argv[1:])
    del sys.argv[1:]
    code = sys.stdin.read()
    set_limits(seconds, memory_mb, file_mb)
    try:
        run(code)
    except Exception as error:
        sys.exit(format_error(error, memory_mb, file_mb))


if __name__ == "__main__":
    main()
