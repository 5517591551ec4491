from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_http_methods, require_POST

from analysis import price_rules, price_updates
from dashboard import exports, live
from dashboard.access import project_view
from dashboard.prices import page
from dashboard.prices.forms import FORMS, RatesForm
from ingest.models import Project


@require_http_methods(["GET", "HEAD", "POST"])
@project_view
def prices(request: HttpRequest, project: Project) -> HttpResponse:
    tables = {"models": lambda: page.models_table(project, timezone.now()), "rules": lambda: page.rules_table(project)}
    if table := exports.download(request, project, tables):
        return table
    chosen = FORMS.get(request.GET.get("kind", ""), RatesForm)
    form = chosen(request.POST if request.method == "POST" else None, initial={"model": request.GET.get("model", "")})
    if form.is_valid():
        price_rules.add(project, form.instance)
        messages.success(request, "The rule is saved. Calls that it touches are being repriced.")
        return redirect("prices", project.slug)
    context = {
        "project": project,
        "pulse": live.pulse(project),
        "models": page.models_in_use(project, timezone.now()),
        "rules": [(rule, page.describe(rule)) for rule in project.price_rules.order_by("model", "since")],
        "form": form,
        "kinds": [(kind, each.title) for kind, each in FORMS.items()],
        "table_date": price_updates.table_date(),
        "updates": bool(settings.PRICES_URL),
    }
    return render(request, "prices/page.html", context, status=400 if form.errors else 200)


@require_POST
@project_view
def remove(request: HttpRequest, project: Project, pk: int) -> HttpResponse:
    price_rules.remove(project, get_object_or_404(project.price_rules, pk=pk))
    messages.success(request, "The rule is removed. Calls that it touched are being repriced.")
    return redirect("prices", project.slug)
