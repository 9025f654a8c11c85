"""Fills in and sends a page's form as a browser would, inside the test's process."""

from html.parser import HTMLParser

from django.test import Client


class _Fields(HTMLParser):
    """Collects what each form of a page would send."""

    def __init__(self, html):
        super().__init__()
        self.forms, self.clashes, self._open = [], [], None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        name, kind = given.get("name"), given.get("type")
        if tag == "form":
            self.forms.append({"action": given.get("action"), "fields": {}})
        elif tag in ("select", "textarea") and name:
            self._open = (tag, self.forms[-1]["fields"].setdefault(name, [""]))
        elif tag == "option" and self._open and "selected" in given:
            self._open[1][0] = given["value"]
        elif tag == "input" and name and self.forms:
            if name.startswith("clash-") and name not in self.clashes:
                self.clashes.append(name)
            is_choice = kind in ("checkbox", "radio")
            if not is_choice or "checked" in given:
                value = given.get("value", "on" if is_choice else "")
                self.forms[-1]["fields"].setdefault(name, []).append(value)

    def handle_data(self, data):
        if self._open and self._open[0] == "textarea":
            self._open[1][0] = data.removeprefix("\n")

    def handle_endtag(self, tag):
        if tag in ("select", "textarea"):
            self._open = None


class OpenForm:
    """The form of a page that has the field `having`. It stays as it was when the page loaded."""

    def __init__(self, person, path, having):
        self.client, self.path, self._having = Client(), path, having
        self.client.force_login(person.user)
        self._read(self.client.get(path))

    def _read(self, response):
        page = _Fields(response.text)
        form = next(each for each in page.forms if self._having in each["fields"])
        self.action, self.fields = form["action"] or self.path, form["fields"]
        self.clashes = page.clashes

    def __getitem__(self, name):
        return self.fields[name][0]

    def save(self, *choices, to=None, **typed):
        """Send it, with a choice for each clash shown. A refusal becomes the page that is open."""
        chosen = dict(zip(self.clashes, choices, strict=bool(choices)))
        response = self.client.post(to or self.action, self.fields | typed | chosen)
        if response.status_code != 302:
            self._read(response)
        return response

    def told(self, response):
        """Give the text of the page that a redirect leads to."""
        return self.client.get(response["Location"]).text
