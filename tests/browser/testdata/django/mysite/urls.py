from django.http import HttpResponse
from django.template import RequestContext, Template
from django.urls import path

PAGE = """<!doctype html>
<form method="post">{% csrf_token %}<input name="name"><button>Greet</button></form>
{% if name %}<p>Hello, {{ name }}</p>{% endif %}"""


def greet(request):
    context = RequestContext(request, {"name": request.POST.get("name")})
    return HttpResponse(Template(PAGE).render(context))


urlpatterns = [path("", greet)]
