"""Plays the customers and the reviewers over the API, and remembers what it was told."""

import json
import random
import threading
import time
from contextlib import suppress

import httpx
from websockets.exceptions import WebSocketException

REVIEWERS = ("olga", "omar", "sam")
PATIENCE_SECONDS = 150

SMALL, CHECKED, PLAIN, TWO_PEOPLE, EXPIRES, ESCALATES = 20, 66, 200, 5000, 777, 888
REFUND, BUDGET, CROWD = 15, 300, 50


def read_ledger(stack):
    path = stack.folder / "ledger.jsonl"
    lines = path.read_text().split("\n")[:-1] if path.exists() else []
    return [json.loads(line) for line in lines]


def opinion_on(key):
    """What the second model says about a payment, in whichever process it is asked."""
    return random.Random(f"opinion/{key}").choice(["approve", "approve", "reject", "nonsense"])


def mixed_work(tag, dice):
    """Parallel calls, a sub-agent or a workflow, with every tier of the policy."""

    def payments(prefix, count):
        amounts = dice.choices(
            [SMALL, CHECKED, PLAIN, TWO_PEOPLE, EXPIRES, ESCALATES], [3, 5, 3, 2, 1, 1], k=count
        )
        return [["pay", {"key": f"{prefix}/{n}", "amount": a}] for n, a in enumerate(amounts)]

    match dice.choice(["calls", "calls", "sub-agent", "workflow"]):
        case "workflow":
            return {"agent": "office", "message": tag}
        case "sub-agent":
            task = json.dumps([payments(f"{tag}/child", 1)])
            steps = [[["helper", {"task": task}], *payments(tag, 1)]]
        case _:
            steps = [[["look", {"key": tag}], *payments(tag, dice.randint(1, 3))]]
    return {"agent": "clerk", "message": json.dumps(steps)}


def refund_work(tag, customer):
    steps = [[["refund", {"key": f"{tag}/refund", "amount": REFUND}]]]
    return {"agent": "clerk", "message": json.dumps(steps), "customer": {"id": customer}}


def long_work(tag, dice):
    """Turns that outlast a lease, so that a thawed worker meets its successor at work."""
    steps = [[["pay", {"key": f"{tag}/{n}", "amount": SMALL}]] for n in range(14)]
    return {"agent": "clerk", "message": json.dumps(steps)}


class Traffic:
    def __init__(self, stack, faults, seed, work):
        self.stack, self.faults, self.seed, self.work = stack, faults, seed, work
        self.sessions = []
        self.acknowledged = []  # (request, person, action)
        self.told = {}  # how each gateway call ended, as its client heard it
        self.problems = []
        self.is_over = threading.Event()
        for name in ("shop", *REVIEWERS):
            stack.api(name)

    def start_session(self, number):
        tag = f"s{number}"
        return self._start(tag, self.work(tag, random.Random(f"{self.seed}/{tag}")))

    def start_refund(self, customer, number):
        tag = f"{customer}-{number}"
        return self._start(tag, refund_work(tag, customer))

    def _start(self, tag, body):
        answer = self.send("shop", "POST", "sessions", json=body, headers={"Idempotency-Key": tag})
        self.sessions.append(answer.raise_for_status().json()["id"])
        return self.sessions[-1]

    def review(self, person):
        """All reviewers work the same list, so that their decisions often collide."""
        while not self.is_over.wait(0.2):
            for request in self.send(person, "GET", "interrupts?status=open").json()["items"]:
                if decision := self._decision_on(request):
                    route = f"interrupts/{request['id']}/decision"
                    body = decision | {"revision": request["revision"]}
                    answer = self.send(person, "POST", route, json=body)
                    if answer.status_code == 200:
                        self.acknowledged.append((request["id"], person, decision["action"]))
                    elif answer.status_code not in (403, 409):
                        self.problems.append(f"a decision got {answer.status_code}: {answer.text}")

    def listen(self, session):
        """Follow a websocket to the end of the turn, reconnecting as a browser would."""
        seq = 0
        while not self.is_over.is_set():
            path = f"/ws/sessions/{session}?after={seq}"
            with suppress(OSError, WebSocketException), self.stack.socket(path, "olga") as socket:
                while not self.is_over.is_set():
                    if "seq" not in (frame := json.loads(socket.recv(30))):
                        continue
                    if frame["seq"] != (seq := seq + 1):
                        self.problems.append(f"{session}: event {frame['seq']} came as {seq}")
                        return
                    if frame["type"] == "turn.finished":
                        return
            time.sleep(0.3)

    def send(self, person, method, route, **options):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                answer = self.stack.api(person).request(method, route, **options)
                if answer.status_code == 500:
                    self.problems.append(f"{method} {route} answered 500")
                if answer.status_code < 500:
                    return answer
            time.sleep(0.3)
        raise TimeoutError(f"{method} {route} got no answer for {PATIENCE_SECONDS} s")

    def _decision_on(self, request):
        args = request["args"] or {}
        key = args.get("key") or request["tool"] or request["id"]
        roll = random.Random(f"{self.seed}/{key}").random()
        match request["kind"]:
            case "unknown_outcome":
                return self._finding(key)
            case "question":
                return {"action": "answer", "value": True}
            case _ if args["amount"] == EXPIRES and roll < 0.7:
                return None
            case _ if roll < 0.15:
                return {"action": "reject", "comment": "No."}
            case _ if roll < 0.3 and request["revision"] == 1:
                return {"action": "modify", "args": args | {"amount": args["amount"] + 1}}
        return {"action": "approve"}

    def _finding(self, key):
        """A careful person looks in the ledger, once no attempt can still be on its way."""
        if not self.faults.uncertainty.acquire(blocking=False):
            return None
        try:
            paid = any(line["key"] == key for line in read_ledger(self.stack))
        finally:
            self.faults.uncertainty.release()
        return (
            {"action": "answer", "value": "Seen in the ledger"} if paid else {"action": "approve"}
        )
