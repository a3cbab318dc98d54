"""Chat bots on loopback, built to the vendors' documents. They share no code with the sender."""

import base64
import contextlib
import hashlib
import hmac
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

TOKEN, SECRET = "t0ken-of-the-bot", "SECret+of/the=bot"
PATHS = {
    "feishu": f"/open-apis/bot/v2/hook/{TOKEN}",
    "dingtalk": f"/robot/send?access_token={TOKEN}",
    "wecom": f"/cgi-bin/webhook/send?key={TOKEN}",
    "slack": f"/services/T0AB/B0CD/{TOKEN}",
    "json": f"/alerts/{TOKEN}",
}


class Refusal(Exception):
    def __init__(self, body, status=200, headers=None):
        self.reply = (status, body, headers or {})


class Chat:
    """`shown` is what its members see. `interfere` may raise a Refusal for any request."""

    def __init__(self, kind, secret):
        self.kind, self.secret = kind, secret
        self.shown, self.bodies = [], []
        self.interfere = lambda path, body: None

    def receive(self, path, data):
        self.bodies.append(body := json.loads(data))
        try:
            self.interfere(path, body)
            query = dict(parse_qsl(urlsplit(path).query))
            shown, reply = getattr(self, f"_{self.kind}")(body, query, len(data))
        except Refusal as refusal:
            return refusal.reply
        self.shown.append(shown)
        return 200, reply, {}

    def _feishu(self, body, query, size):
        if body.get("msg_type") != "text" or size > 20_000:
            raise Refusal({"code": 9499, "msg": "Bad Request", "data": {}})
        if self.secret:
            stamp = body.get("timestamp", "0")
            mac = hmac.new(f"{stamp}\n{self.secret}".encode(), digestmod=hashlib.sha256)
            if not _is_signed(body.get("sign"), mac, int(stamp)):
                message = "sign match fail or timestamp is not within one hour from current time"
                raise Refusal({"code": 19021, "msg": message})
        return body["content"]["text"], {"StatusCode": 0, "code": 0, "data": {}, "msg": "success"}

    def _dingtalk(self, body, query, size):
        if query.get("access_token") != TOKEN:
            raise Refusal({"errcode": 400101, "errmsg": "access_token不存在"})
        if self.secret:
            stamp = query.get("timestamp", "0")
            mac = hmac.new(self.secret.encode(), f"{stamp}\n{self.secret}".encode(), hashlib.sha256)
            if not _is_signed(query.get("sign"), mac, int(stamp) / 1000):
                raise Refusal({"errcode": 310000, "errmsg": "sign not match"})
        if body.get("msgtype") != "text":
            raise Refusal({"errcode": 400105, "errmsg": "不支持的消息类型"})
        if size > 20_000:
            raise Refusal({"errcode": 460101, "errmsg": "message too long, exceed 20000 bytes"})
        return body["text"]["content"], {"errcode": 0, "errmsg": "ok"}

    def _wecom(self, body, query, size):
        if query.get("key") != TOKEN:
            raise Refusal({"errcode": 93000, "errmsg": "invalid webhook url"})
        if body.get("msgtype") != "text":
            raise Refusal({"errcode": 40008, "errmsg": "invalid message type"})
        if len(body["text"]["content"].encode()) > 2048:
            raise Refusal({"errcode": 40058, "errmsg": "text.content exceed max length 2048"})
        return body["text"]["content"], {"errcode": 0, "errmsg": "ok"}

    def _slack(self, body, query, size):
        if not body.get("text"):
            raise Refusal("no_text", 400)
        return body["text"][:4000], "ok"

    def _json(self, body, query, size):
        return body["text"], ""


def _is_signed(signature, mac, seconds):
    is_recent = abs(time.time() - seconds) < 3600
    return is_recent and signature == base64.b64encode(mac.digest()).decode()


@contextlib.contextmanager
def running_chat(kind, secret=SECRET):
    chat = Chat(kind, secret)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            data = self.rfile.read(int(self.headers["Content-Length"]))
            status, reply, headers = chat.receive(self.path, data)
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            with contextlib.suppress(ConnectionError):  # A long reply is not read to its end.
                self.wfile.write((reply if isinstance(reply, str) else json.dumps(reply)).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        chat.origin = f"http://127.0.0.1:{server.server_port}"
        chat.environment = {"SCENECALL_WEBHOOK_URL": chat.origin + PATHS[kind]}
        if secret and kind in ("feishu", "dingtalk"):
            chat.environment["SCENECALL_WEBHOOK_SECRET"] = secret
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield chat
        finally:
            server.shutdown()
