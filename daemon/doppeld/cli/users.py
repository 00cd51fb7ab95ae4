"""``doppeld users``"""

import argparse
import getpass
import sys

from doppel.errors import DoppelError
from doppeld.store import users
from doppeld.store.audit import COMMAND_LINE
from doppeld.store.database import Store
from doppeld.terminal import emit, remark


def arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION")
    actions.add_parser("list", help="list the users and their tokens (the default)")
    named = {
        action: actions.add_parser(action, help=summary, description=summary)
        for action, summary in {
            "add": "add a user; the password is asked for, or read from standard input",
            "password": "set a user's password, and end their logins",
            "role": "change a user's role",
            "disable": "end a user's logins and tokens, and refuse new ones",
            "enable": "let a disabled user log in again",
            "token": "make an API token, and print it once",
        }.items()
    }
    for action in named.values():
        action.add_argument("name", metavar="USER")
    named["add"].add_argument("--role", choices=users.ROLES, help="default: admin for the first user, then viewer")
    named["role"].add_argument("role", choices=users.ROLES)
    named["token"].add_argument("--label", default="API", help="what it is for")
    named["token"].add_argument("--role", choices=users.ROLES, help="default: the user's")
    actions.add_parser("revoke", help="revoke an API token").add_argument("token", metavar="TOKEN_ID")


def run(args: argparse.Namespace) -> None:
    store = Store(args.home)
    match args.action:
        case "add":
            role: users.Role = args.role or ("viewer" if users.list_users(store) else "admin")
            _show(args, store, users.add_user(store, COMMAND_LINE, args.name, role, _new_password()))
        case "password":
            name = users.get_user(store, args.name).name
            _show(args, store, users.update_user(store, COMMAND_LINE, name, password=_new_password()))
        case "role":
            _show(args, store, users.update_user(store, COMMAND_LINE, args.name, role=args.role))
        case "disable" | "enable":
            _show(args, store, users.update_user(store, COMMAND_LINE, args.name, disabled=args.action == "disable"))
        case "token":
            token_id, secret = users.add_token(store, COMMAND_LINE, args.name, args.label, args.role)
            emit(args, {"id": token_id, "token": secret}, secret)
        case "revoke":
            users.revoke_token(store, COMMAND_LINE, args.token)
            emit(args, {"id": args.token, "revoked": True}, f"Revoked {args.token}.")
        case _:
            for user in users.list_users(store):
                _show(args, store, user)
            if not users.list_users(store):
                remark("There are no users yet: `doppeld users add NAME` makes the first.")


def _show(args: argparse.Namespace, store: Store, user: users.User) -> None:
    tokens = users.list_tokens(store, user.name)
    lines = [f"{user.name}  {user.role}{'  disabled' * user.disabled}"]
    lines += [f"  token {token.id}  {token.role}  {token.label}" for token in tokens]
    emit(args, {**vars(user), "tokens": [vars(token) for token in tokens]}, "\n".join(lines))


def _new_password() -> str:
    """Never an argument, which other users of the machine could read."""
    if not sys.stdin.isatty():
        return sys.stdin.readline().rstrip("\r\n")
    try:
        password = getpass.getpass("Password: ")
        if getpass.getpass("Again: ") != password:
            raise DoppelError("the two passwords differ")
    except EOFError:
        raise DoppelError("no password was given") from None
    return password
