"""Checks recorded AWS traffic against AWS's own API models, as the awscli package ships them."""

import base64
import json
import re
import urllib.parse
from datetime import datetime
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from xml.etree import ElementTree

SERVICES = ["ec2", "iam", "sts", "ssm", "pricing", "sqs", "eks", "arc-zonal-shift"]
# AWS launches types faster than it publishes models, and documents `windows` but models `Windows`.
OPEN_ENUMS = {"InstanceType", "PlatformValues"}
FROM_TEXT = {
    "boolean": {"true": True, "false": False}.__getitem__,
    "integer": int,
    "long": int,
    "float": float,
    "double": float,
    "timestamp": lambda text: datetime.fromisoformat(text).timestamp(),
    "blob": lambda text: base64.b64decode(text, validate=True),
    "string": str,
}
JSON_TYPES = {
    "boolean": (bool,),
    "integer": (int,),
    "long": (int,),
    "float": (int, float),
    "double": (int, float),
    "timestamp": (int, float),
    "string": (str,),
    "structure": (dict,),
    "map": (dict,),
    "list": (list,),
}


@cache
def model_of(service):
    data = Path(find_spec("awscli").origin).parent / "botocore/data" / service
    return Model(service, json.loads(max(data.glob("*/service-2.json")).read_text()))


class Model:
    """Reads each wire format into JSON values, which `check` then holds against a shape."""

    def __init__(self, service, model):
        self.service, self.shapes, self.operations = service, model["shapes"], model["operations"]
        self.metadata = model["metadata"]
        self.protocol = self.metadata["protocol"]

    def check(self, name, value, path):
        shape = self.shapes[name]
        kind = shape["type"]
        assert type(value) in JSON_TYPES[kind], f"{path}: {value!r} is not a {kind}"
        if kind == "structure":
            unknown = value.keys() - shape["members"].keys()
            missing = set(shape.get("required", [])) - value.keys()
            assert not unknown and not missing, f"{path}: unknown {unknown}, missing {missing}"
            for key, member in value.items():
                self.check(shape["members"][key]["shape"], member, f"{path}.{key}")
        elif kind == "list":
            for item in value:
                self.check(shape["member"]["shape"], item, f"{path}[]")
        elif kind == "map":
            for key, item in value.items():
                self.check(shape["key"]["shape"], key, path)
                self.check(shape["value"]["shape"], item, f"{path}.{key}")
        size = len(value) if isinstance(value, str | list | dict) else value
        assert shape.get("min", size) <= size <= shape.get("max", size), f"{path}: out of range"
        if "enum" in shape and name not in OPEN_ENUMS:
            assert value in shape["enum"], f"{path}: {value!r} is not one of {shape['enum']}"
        if "pattern" in shape and "\\p" not in shape["pattern"]:  # Python has no \p classes.
            assert re.search(shape["pattern"], value), f"{path}: {value!r} breaks its pattern"

    def query_name(self, key, member):
        name = member.get("locationName", key)
        if self.protocol == "ec2":
            return member.get("queryName", name[0].upper() + name[1:])
        return name

    def from_form(self, name, form, path=""):
        """Takes what it reads out of `form`, so what is left there is unknown to the model."""
        shape = self.shapes[name]
        if shape["type"] not in ("structure", "list"):
            return FROM_TEXT[shape["type"]](form.pop(path)) if path in form else None
        prefix = f"{path}." if path else ""
        if path and not any(key.startswith(prefix) for key in form):
            return None
        if shape["type"] == "structure":
            found = {
                key: self.from_form(member["shape"], form, prefix + self.query_name(key, member))
                for key, member in shape["members"].items()
            }
            return {key: value for key, value in found.items() if value is not None}
        prefix += "" if self.protocol == "ec2" else "member."
        items, member = [], shape["member"]["shape"]
        while (item := self.from_form(member, form, f"{prefix}{len(items) + 1}")) is not None:
            items.append(item)
        return items

    def from_xml(self, name, element):
        shape = self.shapes[name]
        if shape["type"] == "structure":
            names = {m.get("locationName", key): key for key, m in shape["members"].items()}
            unknown = {tag_of(child) for child in element} - names.keys()
            assert not unknown, f"{name} has no {unknown}"
            members = ((names[tag_of(child)], child) for child in element)
            return {k: self.from_xml(shape["members"][k]["shape"], child) for k, child in members}
        if shape["type"] == "list":
            wanted = shape["member"].get("locationName", "member")
            assert all(tag_of(child) == wanted for child in element), f"{name} holds {wanted}"
            return [self.from_xml(shape["member"]["shape"], child) for child in element]
        assert len(element) == 0, f"{name} is a scalar"
        return FROM_TEXT[shape["type"]](element.text or "")

    def read_request(self, request):
        """The operation and its input, or None if the request is not for this service."""
        headers = request["headers"]
        if self.protocol in ("ec2", "query"):
            form = dict(urllib.parse.parse_qsl(request["body"], keep_blank_values=True))
            if form.pop("Version", None) != self.metadata["apiVersion"]:
                return None
            operation = self.operations[form.pop("Action")]
            value = self.from_form(operation["input"]["shape"], form)
            assert not form, f"{operation['name']} takes no {list(form)}"
            return operation, value
        if self.protocol == "json":
            prefix, _, name = headers.get("x-amz-target", "").partition(".")
            if prefix != self.metadata["targetPrefix"]:
                return None
            assert (
                headers["content-type"] == f"application/x-amz-json-{self.metadata['jsonVersion']}"
            )
            return self.operations[name], json.loads(request["body"])
        for operation in self.operations.values():
            route = re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", operation["http"]["requestUri"])
            found = re.fullmatch(route, request["url"])
            if found and operation["http"]["method"] == request["method"]:
                in_path = {k: urllib.parse.unquote(v) for k, v in found.groupdict().items()}
                return operation, json.loads(request["body"] or "{}") | in_path
        return None

    def check_reply(self, operation, response):
        name, output = operation["name"], operation.get("output")
        assert response["status"] == operation["http"].get("responseCode", 200)
        if self.protocol in ("json", "rest-json"):
            value = json.loads(response["body"])
            return self.check(output["shape"], value, name) if output else None
        root = ElementTree.fromstring(response["body"])
        assert root.tag == f"{{{self.metadata['xmlNamespace'].rstrip('/')}/}}{name}Response"
        root.remove(root.find("{*}requestId" if self.protocol == "ec2" else "{*}ResponseMetadata"))
        if output is None:
            assert [tag_of(child) for child in root] in ([], ["return"])
            return None
        body = root if self.protocol == "ec2" else root.find("{*}" + output["resultWrapper"])
        return self.check(output["shape"], self.from_xml(output["shape"], body), name)

    def check_refusal(self, operation, response):
        """Its code must be where SDKs look, and a modelled one must have the modelled status."""
        if self.protocol in ("ec2", "query"):
            at = "{*}Errors/{*}Error/{*}Code" if self.protocol == "ec2" else "{*}Error/{*}Code"
            code = ElementTree.fromstring(response["body"]).find(at).text
        elif self.protocol == "json":
            code = json.loads(response["body"])["__type"].rpartition("#")[2]
        else:
            code = response["headers"]["x-amzn-errortype"]
        for shape in (error["shape"] for error in operation.get("errors", [])):
            error = self.shapes[shape].get("error", {})
            if error.get("code", shape) == code:
                assert response["status"] == error.get("httpStatusCode", 400), code


def tag_of(element):
    return element.tag.rpartition("}")[2]


def check_exchange(request, response):
    """Gives the action, as `ec2:CreateFleet`."""
    for model in map(model_of, SERVICES):
        if (found := model.read_request(request)) is None:
            continue
        operation, value = found
        model.check(operation["input"]["shape"], value, operation["name"])
        if response["status"] >= 300:
            model.check_refusal(operation, response)
        elif response["status"] != 0:
            model.check_reply(operation, response)
        return f"{model.service}:{operation['name']}"
    raise AssertionError(f"no model has {request['method']} {request['url']} {request['body']}")


def check_traffic(sandbox):
    """Checks all that a sandbox with `record=True` has seen. Gives each (action, exchange)."""
    lines = (sandbox.dir / "aws-traffic.jsonl").read_text().split("\n")[:-1]
    exchanges = [json.loads(line) for line in lines]
    return [
        (check_exchange(**each), each)
        for each in exchanges
        if each["request"]["url"] != "/v1/credentials"
    ]
