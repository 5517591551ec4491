from django.conf import settings
from django.db import Error as DatabaseError
from django.utils import timezone
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from analysis.core.blame.evidence import LINE
from dashboard import gate
from dashboard.advising import advice_for
from dashboard.api import advice_schema, schema
from dashboard.deploy_log import Ambiguous
from dashboard.periods import STEPS
from dashboard.queries import Query
from dashboard.selection import RANGE_PARAMETERS, BadParameter, choice, parse_group_by, parse_selection
from ingest import overload
from ingest.auth import CanRead, KeyAuthentication
from ingest.models import Key
from ingest.records import LABELS


class ReadView(APIView):
    authentication_classes = [KeyAuthentication]
    permission_classes = [CanRead]

    parameters: tuple[str, ...] = (*RANGE_PARAMETERS, *LABELS)

    def query(self, *own_parameters: str) -> Query:
        """Refuses an unknown parameter, since a misspelt filter would otherwise give the wrong figures."""
        known = (*own_parameters, *self.parameters)
        for name in self.request.query_params:
            if name not in known:
                raise BadParameter(name, f"Unknown parameter. This request takes {', '.join(known)}.")
        assert isinstance(self.request.auth, Key)
        project = self.request.auth.project
        return parse_selection(self.request.query_params, project.zone, timezone.now()).query(project)

    def handle_exception(self, exc: Exception) -> Response:
        if isinstance(exc, BadParameter):
            return Response({"parameter": exc.parameter, "detail": str(exc)}, status=400)
        if isinstance(exc, Ambiguous):
            return Response({"parameter": exc.label, "detail": str(exc), "choices": exc.choices}, status=400)
        return super().handle_exception(overload.unavailable(exc) if isinstance(exc, DatabaseError) else exc)


class Summary(ReadView):
    @schema.describe("Totals and groups", schema.Summary, schema.GROUP_BY)
    def get(self, request: Request) -> Response:
        return Response(self.query("group_by").summary(parse_group_by(request.query_params)))


class Series(ReadView):
    @schema.describe("Figures over time", schema.Series, schema.GROUP_BY, schema.INTERVAL)
    def get(self, request: Request) -> Response:
        query = self.query("group_by", "interval")
        interval = choice(request.query_params, "interval", list(STEPS), default="day")
        labels = parse_group_by(request.query_params)
        if "tenant" in labels:
            raise BadParameter("group_by", "Only the summary can be grouped by tenant.")
        try:
            return Response({"interval": interval, "series": query.series(interval, labels)})
        except ValueError as error:
            raise BadParameter("interval", str(error)) from None


class Findings(ReadView):
    @schema.describe("Faults that overlap the range, open and costliest first", schema.Findings)
    def get(self, request: Request) -> Response:
        # group_by changes nothing here, and is let through so that one query string serves every request.
        return Response({"findings": self.query("group_by").findings()})


class Advice(ReadView):
    @schema.describe("What to change, what each policy would cost, and what past changes saved", advice_schema.Advice)
    def get(self, request: Request) -> Response:
        return Response(vars(advice_for(self.query("group_by"))))


class Verdict(ReadView):
    parameters = tuple(LINE)

    @schema.describe_verdict
    def get(self, request: Request, name: str) -> Response:
        query = self.query()
        answer = gate.answer(query.project, name, query.filters, settings.BASE_URL)
        return Response(answer, headers={"Cache-Control": "no-store"})
