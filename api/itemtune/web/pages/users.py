"""The list of users, and a user's role and tokens."""

from fastapi import APIRouter, Response

from itemtune.web.form_fields import build_form_fields
from itemtune.web.page_context import UserContext
from itemtune_service.schemas.base import Handle
from itemtune_service.schemas.requests import UserChange

router = APIRouter(prefix="/users")


@router.get("", name="users_page")
def show_users(context: UserContext) -> Response:
    users = context.service.users.list_users()
    return context.render_page("users/list.html", users=users, fields=build_form_fields(UserChange))


@router.get("/{name}", name="user_page")
def show_user(name: Handle, context: UserContext) -> Response:
    users = context.service.users
    user = users.get_user(name)
    return context.render_page(
        "users/detail.html",
        user=user,
        tokens=users.list_tokens(context.user, name),
        fields=build_form_fields(UserChange, values=dict(user)),
    )
