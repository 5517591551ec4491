from django.db import IntegrityError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from dashboard.access import account_of, role_of
from dashboard.forms import SignUpForm
from dashboard.models import Invitation
from dashboard.team import invitations
from dashboard.views.accounts import enter

_PAGE = "accounts/invitation.html"


@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
def invitation(request: HttpRequest, token: str) -> HttpResponse:
    """GET only asks, since mail scanners open links."""
    try:
        if found := invitations.find(token):
            return _join(request, found) if request.user.is_authenticated else _sign_up(request, found)
    except invitations.Gone:
        pass
    return render(request, "accounts/invitation_gone.html", status=404)


def _join(request: HttpRequest, found: Invitation) -> HttpResponse:
    held = role_of(request.user, found.project)
    if held or request.method != "POST":
        return render(request, _PAGE, {"invitation": found, "held": held})
    invitations.accept(found, account_of(request))
    return redirect("overview", found.project.slug)


def _sign_up(request: HttpRequest, found: Invitation) -> HttpResponse:
    form = SignUpForm(request.POST or None, initial={"email": found.email})
    if form.is_valid():
        user = form.save(commit=False)
        try:
            invitations.accept(found, user)
        except IntegrityError:
            form.add_error("username", "That username is taken.")
        else:
            return enter(request, user, reverse("overview", args=[found.project.slug]))
    return render(request, _PAGE, {"invitation": found, "form": form}, status=400 if form.errors else 200)
