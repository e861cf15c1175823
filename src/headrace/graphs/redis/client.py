"""Sends batches of ready-made commands to a cluster or a single server.

redis-py's cluster client cannot send packed bytes, nor WAIT on the connection that wrote, so the
routing is done here over its plain connections. Every command has to be safe to send twice.
"""

import copy
import io
import os
import re
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from typing import Any, NamedTuple, Self

from redis import exceptions
from redis.crc import REDIS_CLUSTER_HASH_SLOTS, key_slot

from headrace.errors import DeniedError, HeadraceError, StoreError, UnreachableError
from headrace.graphs.redis.endpoint import Address, Endpoint, named

# Long enough for a cluster with default settings to elect a new master.
PATIENCE_SECONDS = 30.0
_FIRST_CONTACT_TRIES = 3
# A reply that is shorter than its reader expects shows only as silence.
_SILENCE_SECONDS = 1.0

Word = str | bytes | int

_BROKEN = (exceptions.ConnectionError, exceptions.TimeoutError, exceptions.InvalidResponse)
_PASSING = (exceptions.TryAgainError, exceptions.ClusterDownError, exceptions.AskError, *_BROKEN)


class Command(NamedTuple):
    """A command as RESP bytes, in pieces, and the key that decides where it goes."""

    key: str
    pieces: Sequence[bytes | memoryview]


def bulk(word: Word) -> bytes:
    data = word if isinstance(word, bytes) else str(word).encode()
    return b"$%d\r\n%b\r\n" % (len(data), data)


def _packed(*words: Word) -> list[bytes]:
    return [b"*%d\r\n%b" % (len(words), b"".join(map(bulk, words)))]


def command(name: str, key: str, *arguments: Word) -> Command:
    return Command(key, _packed(name, key, *arguments))


def script(source: str, keys: Sequence[str], *arguments: Word) -> Command:
    return Command(keys[0], _packed("EVAL", source, len(keys), *keys, *arguments))


class Client:
    """One connection to each master. Not for use by two threads at once."""

    def __init__(self, endpoint: Endpoint, patience: float | None = None) -> None:
        self.endpoint = endpoint
        self.patience = PATIENCE_SECONDS if patience is None else patience
        self.is_cluster = False
        self.replicas: dict[Address, int] = {}
        self._masters = [endpoint.address] * REDIS_CLUSTER_HASH_SLOTS
        self._known = [endpoint.address]
        self._hostnames: dict[Address, str] = {}
        self._connections: dict[Address, Any] = {}
        self._process = os.getpid()
        self._first_contact()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        # A copy opens its own connections.
        return vars(self) | {"_connections": {}}

    def close(self) -> None:
        while self._connections:
            self._connections.popitem()[1].disconnect()

    def twin(self) -> Self:
        """Returns a client for another thread, which knows what this one knows of the cluster."""
        twin = copy.copy(self)
        twin._masters, twin._known, twin.replicas = (
            list(self._masters),
            list(self._known),
            dict(self.replicas),
        )
        return twin

    def master_of(self, key: str) -> Address:
        return self._masters[key_slot(key.encode())]

    def one(self, request: Command) -> Any:
        return self.run([request])[0]

    def run(self, commands: Sequence[Command], *, wrong_type: object = None) -> list[Any]:
        """Returns the replies in order, following redirects and waiting out failovers.

        Where `wrong_type` is given, it stands in for the reply about a key of another type.
        """
        replies: list[Any] = [None] * len(commands)
        waiting: dict[int, Address | None] = dict.fromkeys(range(len(commands)))
        started, deadline, pause = time.monotonic(), None, 0.0
        while True:
            answers = self._exchange(commands, waiting)
            waiting, trouble = {}, None
            for index, (address, reply) in answers.items():
                if not isinstance(reply, Exception):
                    replies[index] = reply
                elif wrong_type is not None and "WRONGTYPE" in str(reply):
                    replies[index] = wrong_type
                else:
                    waiting[index] = self._redirect(address, reply)
                    trouble = f"{named(address)} ({_reason(reply)})"
            if not waiting:
                return replies
            deadline = deadline or time.monotonic() + self.patience
            if pause and time.monotonic() > deadline:
                raise UnreachableError(
                    f"Redis did not serve a request within {time.monotonic() - started:.0f} s, "
                    f"last at {trouble}. "
                    "Try again once it is up and any resharding or failover has ended"
                )
            time.sleep(pause)
            pause = min(2 * pause + 0.005, 0.5)
            if self.is_cluster and None in waiting.values():
                self._relearn()

    def run_unparsed(
        self, commands: Sequence[Command], read: Callable[[io.BufferedReader, int], bool]
    ) -> bool:
        """Sends commands once, and has `read` take the reply to each, by its position, from the socket.

        Returns False, with nothing left unread, if `read` does or anything fails. `run` then finds out why.
        """
        routes, finished = [self.master_of(request.key) for request in commands], False
        try:
            with suppress(exceptions.RedisError, OSError, ValueError), ExitStack() as stack:
                sockets = {
                    address: self._connection(address).open_socket() for address in dict.fromkeys(routes)
                }
                pieces: dict[Address, list[bytes | memoryview]] = {address: [] for address in sockets}
                for address, request in zip(routes, commands, strict=True):
                    pieces[address] += request.pieces
                for address, own in pieces.items():
                    sockets[address].sendall(b"".join(own))
                streams = {}
                for address, socket in sockets.items():
                    stack.callback(socket.settimeout, socket.gettimeout())
                    socket.settimeout(_SILENCE_SECONDS)
                    streams[address] = stack.enter_context(socket.makefile("rb", 2**16))
                finished = all(read(streams[address], number) for number, address in enumerate(routes))
        finally:
            if not finished:
                self.close()
        return finished

    def optional(self, address: Address, *words: Word) -> Any:
        """Asks one node something that a managed server may deny. None stands for no answer."""
        try:
            return self._ask(address, *words)
        except exceptions.ResponseError:
            return None
        except exceptions.RedisError:
            self._connections.pop(address).disconnect()
            return None

    def confirmations(self, address: Address, replicas: int, milliseconds: int) -> int:
        """Returns how many replicas have what was sent. On a new connection WAIT would vouch for nothing."""
        if address not in self._connections:
            return 0
        return int(self.optional(address, "WAIT", replicas, milliseconds) or 0)

    def _exchange(
        self, commands: Sequence[Command], waiting: dict[int, Address | None]
    ) -> dict[int, tuple[Address, Any]]:
        """Sends everything before reading anything, so that all masters work at once."""
        routes = {index: asked or self.master_of(commands[index].key) for index, asked in waiting.items()}
        failed: dict[Address, Exception] = {}
        answers = {}
        try:
            for index, address in routes.items():
                if address not in failed:
                    asking = _packed("ASKING") if waiting[index] else []
                    try:
                        self._connection(address).send_packed_command([*asking, *commands[index].pieces])
                    except exceptions.RedisError as error:
                        failed[address] = error
            for index, address in routes.items():
                reply: Any = failed.get(address)
                if reply is None:
                    try:
                        if waiting[index]:
                            self._reply(address)
                        reply = self._reply(address)
                    except _BROKEN as error:
                        reply = failed[address] = error
                answers[index] = address, reply
        except BaseException:
            # Replies still on their way would be taken for those of the next batch.
            self.close()
            raise
        for address in failed:
            self._connections.pop(address).disconnect()
        return answers

    def _reply(self, address: Address) -> Any:
        try:
            return self._connections[address].read_response()
        except exceptions.ResponseError as error:
            return error

    def _redirect(self, address: Address, error: Exception) -> Address | None:
        """Raises for a lasting failure. Returns the node to ask next, if it is not the slot's master."""
        if _is_refusal(error) or not isinstance(error, _PASSING):
            if not str(error).startswith("BUSY "):
                raise _failure(address, error) from error
        elif isinstance(error, exceptions.AskError):
            self.is_cluster = True
            target = _host(error.host, address), error.port
            if not isinstance(error, exceptions.MovedError):
                return target
            self._masters[error.slot_id] = target
        return None

    def _connection(self, address: Address) -> Any:
        if self._process != os.getpid():
            # A forked worker must not share its parent's sockets.
            self._process, self._connections = os.getpid(), {}
        if address not in self._connections:
            self._connections[address] = self.endpoint.connection(address, self._hostnames.get(address, ""))
        return self._connections[address]

    def _ask(self, address: Address, *words: Word) -> Any:
        connection = self._connection(address)
        connection.send_packed_command(_packed(*words))
        return connection.read_response()

    def _first_contact(self) -> None:
        address = self.endpoint.address
        for tries_left in reversed(range(_FIRST_CONTACT_TRIES)):
            try:
                self._connection(address).connect()
                # A single server has no slots. Where the command is denied, redirects teach them.
                with suppress(exceptions.ResponseError):
                    self._learn(address)
                return
            except exceptions.RedisError as error:
                self.close()
                if _is_refusal(error) or not isinstance(error, _BROKEN):
                    raise _failure(address, error) from error
                if not tries_left or isinstance(error, exceptions.TimeoutError):
                    other = "redis:// if it has no TLS" if self.endpoint.tls else "rediss:// if it needs TLS"
                    raise UnreachableError(
                        f"Redis at {self.endpoint} did not answer ({_reason(error)}). "
                        f"Check redis_url and that the server is up; use {other}"
                    ) from error
                time.sleep(0.2)

    def _relearn(self) -> None:
        for address in list(self._known):
            # Each time another node is asked first, in case one has an old view or is down.
            self._known.append(self._known.pop(0))
            with suppress(exceptions.RedisError):
                self._learn(address)
                return

    def _learn(self, address: Address) -> None:
        for first, last, *nodes in self._ask(address, "CLUSTER", "SLOTS"):
            addresses = [(_host((host or b"").decode(), address), port) for host, port, *_ in nodes]
            for node, (_, _, *details) in zip(addresses, nodes, strict=True):
                facts = details[1] if len(details) > 1 else []
                self._hostnames[node] = (
                    dict(zip(facts[::2], facts[1::2], strict=True)).get(b"hostname", b"").decode()
                )
            self._masters[first : last + 1] = [addresses[0]] * (last + 1 - first)
            self.replicas[addresses[0]] = len(addresses) - 1
            self._known += [node for node in addresses if node not in self._known]
        self.is_cluster = True


def _host(announced: str, asked: Address) -> str:
    """A node that does not know its own address announces none."""
    return asked[0] if announced in ("", "?") else announced


def _is_refusal(error: Exception) -> bool:
    """Says whether a connection failed in a way that waiting cannot fix."""
    return isinstance(error, exceptions.AuthenticationError) or _is_about_a_certificate(error)


def _is_about_a_certificate(error: Exception) -> bool:
    return bool(re.search(r"\[SSL: \w*(CERTIFICATE|UNKNOWN_CA)", str(error)))


def _reason(error: Exception) -> str:
    if isinstance(error, exceptions.AskError | exceptions.TryAgainError):
        return "a slot is being moved"
    return str(error).rstrip(". ")[:300]


def _failure(address: Address, error: Exception) -> HeadraceError:
    server, reason = f"Redis at {named(address)}", _reason(error)
    if isinstance(error, exceptions.AuthenticationError):
        return DeniedError(f"{server} refused the login ({reason}): check `password` and the user name")
    if _is_about_a_certificate(error):
        advice = "give redis_url the client's certificate as ssl_certfile and ssl_keyfile"
        if "mismatch" in reason:
            advice = "use the certificate's host name in redis_url, or add ssl_check_hostname=false to it"
        elif "VERIFY_FAILED" in reason:
            advice = "check its dates, and give redis_url the certificate of its authority as ssl_ca_certs"
        return UnreachableError(f"A certificate was refused in connecting to {server} ({reason}): {advice}")
    if isinstance(error, exceptions.NoPermissionError) or "ACL" in reason or "can't run this" in reason:
        return DeniedError(f"{server} denied a command ({reason}): grant it to this user")
    if isinstance(error, exceptions.OutOfMemoryError):
        return StoreError(f"{server} is out of memory: raise maxmemory, add masters or load fewer `indexes`")
    if isinstance(error, exceptions.ReadOnlyError) or "READONLY" in reason:
        return StoreError(f"{server} is a read-only replica: give redis_url the master's address")
    return StoreError(f"{server} failed: {reason}")
