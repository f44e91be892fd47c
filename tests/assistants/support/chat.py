"""A channel's chat, as the window uses it."""

import hashlib
import http.client
import json

from support.model import Script
from support.world import eventually


class Chat:
    def __init__(self, world, channel):
        self.world, self.id = world, channel
        self.access = json.loads(world.cordon("token", "--json"))

    @classmethod
    def open(cls, world):
        """Its containers may reach the scripted model, and their home has its address."""
        digest = hashlib.sha256(bytes(world.project)).hexdigest()[:16]
        home = world.user / ".local/state/cordon/workspaces" / digest
        for path, text in world.assistant.in_workspace(world.model.url).items():
            world.write(home / path, text)
        chat = cls(world, world.cordon("channel", "new").strip())
        world.cordon("channel", "grant", chat.id, f"net-private:{world.model.url.removeprefix('http://')}")
        chat.home = home
        return chat

    def ask(self, method, route="", body=None, status=200):
        connection = http.client.HTTPConnection(self.access["url"].removeprefix("http://"))
        headers = {"Authorization": f"Bearer {self.access['token']}"}
        connection.request(method, f"/api/channels/{self.id}{route}", json.dumps(body or {}), headers)
        response = connection.getresponse()
        answer = json.load(response)
        assert response.status == status, answer
        return answer

    def messages(self, author=None):
        everything = self.ask("GET", "/messages")["messages"]
        return [message for message in everything if author in [None, message["author"]]]

    def say(self, prompt, *calls):
        """The model makes these calls and then answers. The latest prompt picks the calls."""
        self.world.model.script = Script({prompt: calls})
        self.ask("POST", "/messages", {"text": prompt})
        return self.world.model.script

    def pause(self):
        """The card that waits, or none once nothing runs or is queued."""
        cards = []

        def has_paused():
            history = self.ask("GET", "/messages")
            running = [message for message in history["messages"] if message["status"] == "running"]
            cards[:] = [message for message in running if message["author"] == "card"]
            return cards or not history["queue"] and all(message["author"] != "user" for message in running)

        try:
            eventually(has_paused)
        finally:
            print(json.dumps(self.messages(), indent=1))
        return cards[0] if cards else None

    def answer(self, kind, choice, answers=()):
        card = self.pause()
        assert card and card["card"]["kind"] == kind
        self.ask("POST", f"/messages/{card['id']}/answer", {"choice": choice, "answers": answers})
        return card["card"]

    def finish(self, status="done"):
        assert self.pause() is None
        assert self.messages("user")[-1]["status"] == status

    def turn(self, prompt, *calls):
        script = self.say(prompt, *calls)
        self.finish()
        return script
