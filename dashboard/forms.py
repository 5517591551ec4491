"""Forms for a person's own account."""

from typing import Any

from django import forms
from django.contrib.auth.forms import BaseUserCreationForm, PasswordChangeForm, SetPasswordForm
from django.contrib.auth.models import User

from dashboard.team.forms import ProjectNameField
from ingest.models import Project

_PASSWORD_HELP = "At least 8 characters, and not a common one."


def _email_field(**options: Any) -> forms.EmailField:
    widget = forms.EmailInput({"autocomplete": "email"})
    return forms.EmailField(label="Email address", max_length=254, widget=widget, **options)


class SignUpForm(BaseUserCreationForm):
    email = _email_field(help_text="For reports and password resets.")

    class Meta(BaseUserCreationForm.Meta):
        fields = ("username", "email")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["username"].help_text = self.fields["password2"].help_text = ""
        self.fields["password1"].help_text = _PASSWORD_HELP
        self.fields["password2"].label = "Password again"

    def clean_username(self) -> str:
        name: str = self.cleaned_data["username"]
        if User.objects.filter(username__iexact=name).exists():
            raise forms.ValidationError("That username is taken.")
        return name


class OwnerForm(SignUpForm):
    project = ProjectNameField(label="First project", initial="My app")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if Project.objects.exists():
            del self.fields["project"]


class ForgottenForm(forms.Form):
    email = _email_field()


class EmailForm(forms.Form):
    """Asks for the password, since whoever sets the address can reset it."""

    email = _email_field()
    password = forms.CharField(
        label="Current password", strip=False, widget=forms.PasswordInput({"autocomplete": "current-password"})
    )

    def __init__(self, user: User, data: Any = None) -> None:
        super().__init__(data, initial={"email": user.email})
        self.user = user
        if not user.has_usable_password():
            del self.fields["password"]

    def clean_password(self) -> None:
        if not self.user.check_password(self.cleaned_data["password"]):
            raise forms.ValidationError("That is not your current password.")

    def save(self) -> None:
        self.user.email = self.cleaned_data["email"]
        self.user.save(update_fields=["email"])


class NewPasswordForm(SetPasswordForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["new_password1"].help_text = _PASSWORD_HELP
        self.fields["new_password2"].help_text = ""
        self.fields["new_password2"].label = "New password again"


class ChangePasswordForm(NewPasswordForm, PasswordChangeForm):
    error_messages = PasswordChangeForm.error_messages | {"password_incorrect": "That is not your current password."}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["old_password"].label = "Current password"
        del self.fields["old_password"].widget.attrs["autofocus"]
