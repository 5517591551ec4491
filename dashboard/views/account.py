from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from dashboard.access import account_of
from dashboard.forms import ChangePasswordForm, EmailForm, NewPasswordForm


@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
@login_required
def account(request: HttpRequest) -> HttpResponse:
    user, changing = account_of(request), request.POST.get("change")
    email = EmailForm(user, request.POST if changing == "email" else None)
    password_form = ChangePasswordForm if user.has_usable_password() else NewPasswordForm
    password = password_form(user, request.POST if changing == "password" else None)
    if email.is_valid():
        email.save()
        messages.success(request, "Your email address is saved.")
    elif password.is_valid():
        update_session_auth_hash(request, password.save())
        messages.success(request, "Your password is changed, and your other browsers are signed out.")
    else:
        context = {"email": email, "password": password}
        return render(request, "accounts/account.html", context, status=400 if changing else 200)
    return redirect("account")
