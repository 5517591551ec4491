from typing import Any

from django.conf import settings
from django.contrib.auth import login
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.models import User
from django.contrib.auth.views import LoginView, LogoutView
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from dashboard import accounts
from dashboard.forms import OwnerForm
from dashboard.team import throttle

_BACKEND = "django.contrib.auth.backends.ModelBackend"


def enter(request: HttpRequest, user: User, to: str = "home") -> HttpResponse:
    login(request, user, _BACKEND)
    response = redirect(to)
    throttle.remember_browser(response, user.username)
    return response


class SignIn(LoginView):
    template_name = "accounts/sign_in.html"
    next_page = "home"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(has_accounts=accounts.has_accounts(), **kwargs)

    def form_valid(self, form: AuthenticationForm) -> HttpResponse:
        return enter(self.request, form.get_user(), self.get_success_url())

    def form_invalid(self, form: AuthenticationForm) -> HttpResponse:
        # Read here in place of django-axes' middleware, which every ingest request would pass through.
        if not getattr(self.request, "axes_locked_out", False):
            return super().form_invalid(form)
        wait = settings.AXES_COOLOFF_TIME.seconds
        form.errors.clear()
        form.add_error(None, f"Too many failed attempts. Try again in {wait // 60} minutes, or reset your password.")
        return self.render_to_response(self.get_context_data(form=form), status=429, headers={"Retry-After": wait})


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
    return enter(request, user)


@never_cache
def demo(request: HttpRequest, token: str) -> HttpResponse:
    user = accounts.demo_user(token)
    if user is None:
        raise Http404
    return enter(request, user)
