"""What can be imported in WASM and then doesn't work. A name covers everything below it."""

import re

PROGRAMS = "WASM can't start programs"
THREADS = "WASM has no threads"
NETWORK = "WASM can't use the network"
NATIVE = "WASM can't load native code"
LINKS = "WASM can't make links"
COMPRESSION = "WASM lacks that compression"
UNREADABLE = "what that runs can't be known beforehand"
SYSTEM = "WASM is not a whole system"


def _table(names: dict[str, str]) -> dict[str, str]:
    return {name: why for why, listed in names.items() for name in listed.split()}


# For the skill's own code. What is missing altogether needs no entry, but may get a better reason from one.
STANDARD = _table(
    {
        PROGRAMS: """subprocess multiprocessing webbrowser pty venv ensurepip shutil.which sys.executable
            os.system os.popen os.fork os.forkpty os.kill os.killpg os.posix_spawn os.posix_spawnp
            os.execl os.execle os.execlp os.execlpe os.execv os.execve os.execvp os.execvpe
            os.spawnl os.spawnle os.spawnlp os.spawnlpe os.spawnv os.spawnve os.spawnvp os.spawnvpe""",
        THREADS: "threading _thread concurrent logging.handlers.QueueListener",
        "WASM has no event loop": "asyncio unittest.IsolatedAsyncioTestCase",
        NETWORK: """socket _socket socketserver ssl urllib.request urllib.robotparser
            http.client http.server ftplib imaplib poplib smtplib xmlrpc wsgiref.simple_server
            logging.handlers.SocketHandler logging.handlers.DatagramHandler logging.handlers.HTTPHandler
            logging.handlers.SMTPHandler logging.handlers.SysLogHandler logging.config.listen""",
        NATIVE: "ctypes",
        LINKS: "os.link os.symlink",
        COMPRESSION: "zipfile.ZIP_BZIP2 zipfile.ZIP_LZMA zipfile.ZIP_ZSTANDARD",
        UNREADABLE: """exec runpy importlib.util.spec_from_file_location importlib.machinery.SourceFileLoader
            pkgutil.resolve_name site.addsitedir""",
        SYSTEM: """os._exit os.abort os.dup os.uname getpass shutil.chown shutil.disk_usage
            signal.raise_signal select selectors""",
    }
)

# Wherever they are imported, and whether or not they are installed.
PACKAGES = _table(
    {
        NETWORK: """requests httpx httpcore httplib2 urllib3 aiohttp websocket websockets grpc paramiko pycurl
            boto3 botocore googleapiclient anthropic openai mcp slack_sdk github gitlab redis pymongo pymysql
            pg8000 dns feedparser yt_dlp flask fastapi starlette uvicorn tornado twisted bottle django""",
        PROGRAMS: """sh plumbum pexpect ptyprocess invoke git docker playwright selenium pyppeteer pdf2image
            pdfkit imgkit pytesseract pypandoc docx2pdf tabula ffmpeg pydub moviepy graphviz pydot pyperclip
            pyautogui pip setuptools""",
        THREADS: "joblib watchdog apscheduler anyio trio gevent",
    }
)

# A package that imports one of these as it loads is a client of something. Many import `socket`,
# `subprocess` or `threading` for a feature that a script never reaches.
CLIENTS = _table({NETWORK: "http.client urllib.request.urlopen smtplib ftplib imaplib xmlrpc.client"})

# PyYAML loads without its native part, and then lacks just these.
SPEEDUPS = re.compile(r"yaml\.(cyaml|C(Base|Safe|Full|Unsafe)?(Loader|Dumper))\b")

# On whatever object, since types are not followed.
METHODS = _table({LINKS: "symlink_to hardlink_to"})

ARCHIVE_MODES = re.compile(r"[rwx][:|](bz2|xz|zst)|(bz|xz|zstd)tar")

# A script that can do without one of these loses nothing that it would have had in a container.
DISPENSABLE = frozenset("msvcrt nt winreg winsound _winapi readline".split())


def find(table: dict[str, str], name: str) -> tuple[str, str] | None:
    """The entry that covers a dotted name, and its reason."""
    while name and name not in table:
        name = name.rpartition(".")[0]
    return (name, table[name]) if name else None
