-- The labels, other than NIL, that name no entity.
SELECT gold AS example FROM mentions ANTI JOIN entities ON entity = gold WHERE gold > ''
