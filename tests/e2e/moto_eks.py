"""Runs moto on a port of 127.0.0.1, with the two parts of EKS that it lacks added."""

import json
import re
import sys

from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import make_server
from werkzeug.wrappers import Request, Response

# Each collection's name for one item in a reply, and the field that identifies it.
COLLECTIONS = {
    "access-entries": ("accessEntry", "principalArn"),
    "pod-identity-associations": ("association", "associationId"),
}
ROUTE = re.compile(rf"/clusters/([^/]+)/({'|'.join(COLLECTIONS)})(?:/(.+))?")
moto = DomainDispatcherApplication(create_backend_app)
stored = {}


def answer(request, cluster, collection, name):
    item_key, id_field = COLLECTIONS[collection]
    items = stored.setdefault((cluster, collection), {})
    if request.method == "POST" and not name:
        item = {"clusterName": cluster, "associationId": f"a-{len(items)}", "createdAt": 0}
        item |= {"modifiedAt": 0} | json.loads(request.data)
        name = item[id_field]
        items[name] = item
    if not name:
        return Response(json.dumps(list(items.values())))
    if name not in items:
        return Response("{}", 404, {"x-amzn-errortype": "ResourceNotFoundException"})
    return Response(
        json.dumps({item_key: items.pop(name) if request.method == "DELETE" else items[name]})
    )


def application(environ, start_response):
    if route := ROUTE.fullmatch(environ["PATH_INFO"]):
        return answer(Request(environ), *route.groups())(environ, start_response)
    return moto(environ, start_response)


if __name__ == "__main__":
    make_server("127.0.0.1", int(sys.argv[1]), application, threaded=True).serve_forever()
