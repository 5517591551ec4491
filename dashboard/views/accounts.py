from typing import Any

from django.contrib.auth import login
from django.contrib.auth.views import LoginView, LogoutView
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from dashboard import accounts
from dashboard.forms import OwnerForm

_BACKEND = "django.contrib.auth.backends.ModelBackend"


class SignIn(LoginView):
    template_name = "accounts/sign_in.html"
    next_page = "home"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(has_owner=accounts.has_owner(), **kwargs)


class SignOut(LogoutView):
    next_page = "sign-in"


@never_cache
def setup(request: HttpRequest, token: str) -> HttpResponse:
    if not accounts.is_setup_token(token):
        raise Http404
    if accounts.has_owner():
        return redirect("sign-in")
    form = OwnerForm(request.POST or None)
    if not form.is_valid():
        return render(request, "accounts/setup.html", {"form": form})
    user = form.save(commit=False)
    try:
        accounts.create_owner(user, form.cleaned_data.get("project", ""))
    except accounts.AlreadySetUp:
        return redirect("sign-in")
    login(request, user, _BACKEND)
    return redirect("home")


@never_cache
def demo(request: HttpRequest, token: str) -> HttpResponse:
    user = accounts.demo_user(token)
    if user is None:
        raise Http404
    login(request, user, _BACKEND)
    return redirect("home")
