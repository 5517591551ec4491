from django.contrib import messages
from django.contrib.auth.forms import SetPasswordForm
from django.contrib.auth.models import User
from django.contrib.auth.views import PasswordResetConfirmView
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse_lazy
from django.views.decorators.http import require_http_methods
from kombu.exceptions import OperationalError

from dashboard import mail
from dashboard.forms import ForgottenForm, NewPasswordForm
from dashboard.team import resets, tasks, throttle
from dashboard.views.accounts import enter

_PAGE = "accounts/forgotten.html"


@require_http_methods(["GET", "HEAD", "POST"])
def forgotten(request: HttpRequest) -> HttpResponse:
    if not mail.is_configured():
        return render(request, _PAGE)
    form = ForgottenForm(request.POST or None)
    if not form.is_valid():
        return render(request, _PAGE, {"form": form}, status=400 if form.errors else 200)
    address = form.cleaned_data["email"]
    if not resets.admit(address):
        form.add_error(None, f"This address was asked for {resets.PER_HOUR} times in the last hour. Try again later.")
        return render(request, _PAGE, {"form": form}, status=429)
    try:
        tasks.send_reset.delay(address)
    except OperationalError:
        form.add_error(None, "Nothing was sent, because the job queue does not answer. Try again later.")
        return render(request, _PAGE, {"form": form}, status=503)
    return render(request, _PAGE, {"address": address})


class SetPassword(PasswordResetConfirmView):
    template_name = "accounts/set_password.html"
    form_class = NewPasswordForm
    success_url = reverse_lazy("home")

    def form_valid(self, form: "SetPasswordForm[User]") -> HttpResponse:
        super().form_valid(form)
        throttle.unlock(form.user)
        response = enter(self.request, form.user)
        messages.success(self.request, "Your password is changed.")
        return response
